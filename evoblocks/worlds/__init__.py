"""Users' own worlds and Gymnasium: their features, their rules and their searches."""
