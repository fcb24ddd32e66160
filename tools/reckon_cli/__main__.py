from reckon_cli.main import main

main()
