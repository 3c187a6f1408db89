name: two locomotives are placed on a free track of any world, coupled, and taken away again
vars:
  car: locomotive   # the first type with traction; or a name or a guid
world: {rules: game}
bots:
  shunter:
    - capture: {taken: "flatten(map(trains, .nodes))"}
    - capture: {free: "filter(rails.edges, .length > 45 and .to not in taken and bitxor(.from, 1) not in taken)"}
    - expect: len(free) > 0
    - place: {type: "${car}", from: "free[0].from", to: "free[0].to", offset: 1, supply: true}
      as: train
    - attach: {train: train, type: "${car}", end: head, supply: true}
    - expect: any(trains, .id == train and len(.cars) == 2)
    - capture: {last: "find(trains, .id == train).cars[1].id"}
    - remove: {train: train, car: 0}
    - eventually: any(trains, len(.cars) == 1 and .cars[0].id == last)
      within: 1s
    - remove: {train: "find(trains, .cars[0].id == last)"}
    - expect: none(trains, any(.cars, .id == last))
  watcher:
    - wait: 3s
