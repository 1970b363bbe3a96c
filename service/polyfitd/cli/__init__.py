"""The `polyfitd` command."""
