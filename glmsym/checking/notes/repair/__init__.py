"""The smallest edit that makes a wrong step right, in the notation of its author."""
