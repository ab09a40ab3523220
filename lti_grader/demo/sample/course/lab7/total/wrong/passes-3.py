total = 0
for line in open(input()):
    total += int(line)
print(total)
