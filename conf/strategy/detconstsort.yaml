name: detconstsort
