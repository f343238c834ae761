def home_beside(home, own):
    """Make `own` a home that shares only the compiled files and the models of `home`."""
    own.mkdir(exist_ok=True)
    for name in ("compiled", "models"):
        (home / name).mkdir(mode=0o700, exist_ok=True)
        (own / name).symlink_to(home / name)
    return own
