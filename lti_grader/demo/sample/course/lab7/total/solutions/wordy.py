name = input()
source = open(name, "r")
lines = source.readlines()
source.close()
total = 0
for index in range(0, len(lines)):
    if lines[index] != "\n":
        total = total + int(lines[index])
print(total)
