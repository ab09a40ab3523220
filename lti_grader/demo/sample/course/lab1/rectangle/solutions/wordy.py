width = input()
height = input()
width = int(width)
height = int(height)
area = width * height
perimeter = width + width + height + height
print(area)
print(perimeter)
