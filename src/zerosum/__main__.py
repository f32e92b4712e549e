from zerosum.cli import main

main()
