"""Charts over the spans of a sentence."""
