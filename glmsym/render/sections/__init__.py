"""What a derivation document says, section by section."""
