from digvideo.cli import main

main()
