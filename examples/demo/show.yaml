# A table is a source too.
streams:
  rivers:
    from:
      url: sqlite:demo.db
      query: >
        select river, count(distinct id) as stations, count(*) as readings, max(level) as highest
        from stations join readings on station = id group by river
