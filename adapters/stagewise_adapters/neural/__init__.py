"""What the neural systems share. A module that holds no network imports without torch."""
