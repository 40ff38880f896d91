"""Running long jobs: under a progress bar, in the background and on workers."""
