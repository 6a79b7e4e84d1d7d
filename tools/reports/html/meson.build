configure_file(
  input: 'page.hpp.in',
  output: 'page.hpp',
  configuration: {'PAGE': fs.read('page.html'), 'STYLE': fs.read('style.css'), 'SCRIPT': fs.read('script.js')},
)
