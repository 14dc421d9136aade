"""From the text of a formula to trees with source spans."""
