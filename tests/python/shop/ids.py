import rimeid

line_numbers = rimeid.Sequence("lines", start=1)
