"""The main screen, and the modal ones that open over it."""
