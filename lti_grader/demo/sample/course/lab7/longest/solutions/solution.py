with open(input()) as source:
    print(max(len(line) for line in source.read().splitlines()))
