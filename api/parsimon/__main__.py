from parsimon.cli import main

main()
