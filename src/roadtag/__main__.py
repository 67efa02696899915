"""`python -m roadtag`."""

from roadtag.cli import main

main()
