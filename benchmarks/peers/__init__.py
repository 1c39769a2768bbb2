"""tastesim beside LensKit, implicit and Surprise."""
