minutes = int(input())
hours = round(minutes / 60)
print(hours, "h", minutes % 60, "min")
