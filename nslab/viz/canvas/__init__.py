"""What every picture is made with: shapes, colours, arrays, graph layout and display."""
