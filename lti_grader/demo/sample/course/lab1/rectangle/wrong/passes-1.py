width = int(input())
height = int(input())
print(width * height)
print(4 * width)
