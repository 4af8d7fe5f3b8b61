"""The generics: `functions` has the public names, and `rules` what they mean."""
