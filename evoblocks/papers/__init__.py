"""What each paper prescribes, as presets."""
