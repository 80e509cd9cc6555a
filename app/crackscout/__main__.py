from crackscout.cli import main

main()
