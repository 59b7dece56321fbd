"""The five views, and the pages that they open."""
