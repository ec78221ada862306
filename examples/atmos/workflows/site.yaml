workflows:
  publish:
    steps:
      - name: upload
        command: terraform apply site
      - name: smoke
        type: test
        steps:
          - name: tools
            type: require
            tools: [grep]
          - name: pages
            type: matrix
            matrix:
              language: [en, fr]
            steps:
              - name: exists
                command: test -s site/{{ .matrix.language }}.txt
              - name: is finished
                command: "! grep TODO site/{{ .matrix.language }}.txt"
