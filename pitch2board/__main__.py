from pitch2board.cli import main

main()
