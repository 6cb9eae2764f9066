"""What every picture is made with: shapes, colours, graph layout and display."""
