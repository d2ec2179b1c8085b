"""Wang and Silver's paired-associate studies, and their extension to speech."""
