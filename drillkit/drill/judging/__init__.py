"""Has trials judged, and checks their damage with further runs before it is reported."""
