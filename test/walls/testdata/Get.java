public class Get {
    public static void main(String[] args) throws Exception {
        new java.net.URI(args[0]).toURL().openStream().transferTo(System.out);
    }
}
