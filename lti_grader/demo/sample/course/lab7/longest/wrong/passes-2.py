largest = 0
for line in open(input()):
    largest = max(largest, len(line) - 1)
print(largest)
