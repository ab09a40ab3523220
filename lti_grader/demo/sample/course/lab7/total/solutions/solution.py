with open(input()) as source:
    print(sum(int(line) for line in source if line.strip()))
