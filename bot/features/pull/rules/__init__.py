"""What a pull request's own history and text say."""
