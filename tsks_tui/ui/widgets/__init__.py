"""The widgets that views and screens are made of."""
