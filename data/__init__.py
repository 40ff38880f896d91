"""The example tables and study files. README.md has their credits."""
