(define (problem p09) (:domain library)
  (:objects
    room1 room2 room3 room4 room5 room6 room7 room8 - room
    book1 book2 book3 book4 - book)
  (:init
    (robot-in room1) (tray-free) (dark room1) (dark room6) (dark room7) (dark room8)
    (door room1 room8) (door room8 room1) (door room2 room8) (door room8 room2)
    (door room3 room6) (door room6 room3) (door room4 room7) (door room7 room4)
    (door room5 room2) (door room2 room5) (door room6 room7) (door room7 room6)
    (door room8 room7) (door room7 room8)
    (lying book1 room5) (lying book2 room6) (lying book3 room6) (lying book4 room8))
  (:goal (and
    (shelved book1 room2) (shelved book2 room2) (shelved book3 room8) (shelved book4 room8))))
