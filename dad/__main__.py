from dad.cli.main import main

main()
