text = input()
minutes = int(text)
hours = int(minutes / 60)
used = hours * 60
rest = minutes - used
print(str(hours) + " h " + str(rest) + " min")
