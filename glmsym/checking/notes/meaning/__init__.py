"""What a formula means where it stands, and its value in a small concrete world."""
