"""What each picture shows, as plain figures that any renderer can draw."""
