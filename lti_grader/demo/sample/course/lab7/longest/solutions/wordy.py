name = input()
source = open(name, "r")
largest = 0
line = source.readline()
while line != "":
    line = line.replace("\n", "")
    if len(line) > largest:
        largest = len(line)
    line = source.readline()
source.close()
print(largest)
