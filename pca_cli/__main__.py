from pca_cli.cli.main import main

main()
