from pitch2board.apps.cli import main

main()
