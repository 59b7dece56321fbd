"""What each part of the screen says, as lines of styled text."""
