from findling.cli import main

main()
