"""`python -m thesis_lib`."""

from thesis_lib.cli import main

main()
