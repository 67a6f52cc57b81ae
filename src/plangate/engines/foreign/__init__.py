"""What the readers of other tools' previews share. plangate reviews these, and applies none of them."""
